"""Machine-checked statistical formulas."""
