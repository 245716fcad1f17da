"""`render: auto` groups pages by their URLs and their structure, into a bounded number of templates."""

from crawler.fetch.auto.templates import MAX_TEMPLATES, Templates

ARTICLE, PRODUCT = frozenset("abcdef"), frozenset("abuvwx")


def patterns(pages):
    templates = Templates()
    for path, structure in pages:
        templates.add_page(f"http://example.com{path}", structure)
    return [template.pattern.local_part for template in templates.all]


def test_a_folder_that_names_its_page_is_not_a_section():
    assert patterns((path, PRODUCT) for path in ("/red-kettle/p/1", "/blue-mug/p/2", "/茶壶/p/3?tab=2")) == [
        "/*/p/*?tab"
    ]


def test_sections_stay_apart_until_there_are_too_many_with_one_structure():
    def sections(*names):
        return [(f"/{name}/{page}", ARTICLE) for name in names for page in ("a", "b")]

    assert patterns(sections("news", "blog")) == ["/news/*", "/blog/*"]
    assert patterns(sections("ann", "bob", "eve", "joe", "sue")) == ["/*/*", "/bob/*", "/eve/*"]


def test_structure_splits_one_url_pattern():
    assert patterns([("/a", ARTICLE), ("/b", PRODUCT), ("/c", ARTICLE | {"table"})]) == ["/*", "/*"]


def test_the_number_of_templates_is_bounded_and_the_largest_is_kept():
    unique = [(f"/odd/{n}", frozenset(f"{n}-{letter}" for letter in "abc")) for n in range(500)]
    kept = patterns([("/p/1", PRODUCT), ("/p/2", PRODUCT), *unique])
    assert len(kept) == MAX_TEMPLATES and kept[0] == "/p/*"
