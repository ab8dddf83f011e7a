"""Plant faults in a project's steps, definitions and generated code, and count what is caught.

Run `python -m derivable.authoring.mutants` in the project.
"""
