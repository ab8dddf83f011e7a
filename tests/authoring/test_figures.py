import matplotlib.pyplot as plt
import pytest

from derivable.authoring import slider


def draw(height):
    plt.figure(figsize=(1, 1)).gca().plot([0, height, 1])


def test_each_value_has_its_own_frame_and_one_is_shown():
    figure = slider(draw, [0.5, 2.0], label="h", alt="A peak", start=1)
    (first, low), (second, high) = figure.frames
    assert (first, second) == ("0.5", "2")
    assert low != high
    assert figure._repr_html_().count('style="display: block') == 1


def test_labels_stay_text():
    page = slider(draw, [1], label="<b>", alt='"><script>')._repr_html_()
    assert "<b>" not in page
    assert "<script>" not in page


def test_no_values():
    with pytest.raises(ValueError, match="0 values"):
        slider(draw, [], label="h", alt="Nothing")
