import pytest

from crawler.tree.srcset import Screen, candidates_of, choices_on

WIDTHS = "s 300w, m 768w, l 1024w, xl 1536w"


def test_an_address_may_hold_commas():
    found = candidates_of("a.png, /w_300,h_200/b.png 1.5x,c.png 800w , d.png nonsense")
    assert [(one.address, one.descriptor) for one in found] == [
        ("a.png", "1x"),
        ("/w_300,h_200/b.png", "1.5x"),
        ("c.png", "800w"),
    ]


@pytest.mark.parametrize(
    ("srcset", "sizes", "screen", "addresses"),
    [
        ("a, b 2x", "", Screen(390, 3), ["b"]),
        (WIDTHS, "", Screen(375, 2), ["m"]),
        (WIDTHS, "auto, (max-width: 1024px) 100vw, 1024px", Screen(390, 3), ["l", "xl"]),
        (WIDTHS, "(min-width: 60em) 100vw, 48px", Screen(390, 3), ["s"]),
        (WIDTHS, "calc(100vw - 2rem)", Screen(1280, 2), ["xl"]),
    ],
)
def test_the_files_that_a_screen_may_load(srcset, sizes, screen, addresses):
    assert [one.address for one in choices_on(screen, candidates_of(srcset), sizes)] == addresses
