"""Which URLs are editors or admin areas, and what opens them."""

import pytest

from crawler.config import load_config
from crawler.rules.editing_areas import EditingAreas
from crawler.urls.reasons import ADMIN_AREA, EDITOR

SITE = "http://site.test"


@pytest.mark.parametrize(
    ("seed", "include", "path", "reason"),
    [
        ("/", [], "/index.php?title=A&action=edit", EDITOR),
        ("/", [], "/posts/4/edit", EDITOR),
        ("/", [], "/#/posts/new", EDITOR),
        ("/", [], "/post-new.php", EDITOR),
        ("/", [], "/editpost.php?p=4", EDITOR),
        ("/", [], "/index.php?r=post/edit&id=4", EDITOR),
        ("/", [], "/course/view.php?id=4&edit=on", EDITOR),
        ("/", [], "/ada/notes/_edit/main/README.md", EDITOR),
        ("/", [], "/credit.php?id=4", None),
        ("/", [], "/editor/attached/a.doc", None),
        ("/", [], "/wiki.php?id=start&do=admin", ADMIN_AREA),
        ("/", [], "/?q=admin/content", ADMIN_AREA),
        ("/", [], "/search?q=admin", None),
        ("/", [], "/manage/users", ADMIN_AREA),
        ("/", [], "/jobs/backend", None),
        ("/", [], "/settings/tokens", ADMIN_AREA),
        ("/", [], "/user/settings/runners", ADMIN_AREA),
        ("/", [], "/-/user_settings/keys", ADMIN_AREA),
        ("/user/settings", [], "/user/settings/keys", None),
        ("/", [], "/reference/settings", None),
        ("/", [], "/camera-settings", None),
        ("/", [], "/admin/edit.php", ADMIN_AREA),
        ("/admin/", [], "/admin/edit.php?paged=2", None),
        ("/admin/", [], "/admin/edit.php?id=2", EDITOR),
        ("/", [], "/admin/users", ADMIN_AREA),
        ("/", [], "/my-admin/", ADMIN_AREA),
        ("/", [], "/author/admin/", None),
        ("/", [], "/new-york", None),
        ("/", [], "/wiki/Editor", None),
        ("/", [], "/courses/business-admin", None),
        ("/", [], "/admin/logo.png", None),
        ("/admin/", [], "/admin/users", None),
        ("/admin/", [], "/admin/users/4/edit", EDITOR),
        ("/admin/comments.php", [], "/admin/users.php", None),
        ("/admin/comments.php", [], "/admin/index.php", ADMIN_AREA),
        ("/posts/4/edit", [], "/posts/5/edit", None),
        ("/", ["/admin/**"], "/admin/", None),
        ("/", ["/admin/**"], "/admin/users/4/edit", EDITOR),
        ("/", ["/**"], "/admin/users", ADMIN_AREA),
        ("/", ["/posts/*/edit"], "/posts/4/edit", None),
    ],
)
def test_an_area_is_refused_unless_a_seed_or_include_names_it(seed, include, path, reason):
    config = load_config({"seeds": [SITE + seed], "scope": {"include": include}})
    assert EditingAreas(config).rejection_reason(SITE + path) == reason
