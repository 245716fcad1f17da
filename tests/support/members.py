"""A site that needs a login, and a way to search an archive for leaked secrets."""

import secrets

import zstandard

from tests.support.server import links, redirect, reply

PASSWORD = "c0rrect&horse"
FORM = "<form method=post action=/login><input name=user><input name=password type=password><button>Go</button></form>"
LOGIN_STEPS = [
    {"fill": "[name=user]", "value": "ann"},
    {"fill": "[name=password]", "value": "${SITE_PASSWORD}"},
    {"click": "button"},
]


class MembersSite:
    """Without a session, a page shows a teaser and no error. A session lasts for `lifetime` pages."""

    def __init__(self, serve, lifetime=1000, form=FORM):
        self.sessions, self.lifetime, self.form = {}, lifetime, form
        self.site = serve({"*": self.page, "/login": self.login})

    def new_session(self):
        self.sessions[token := secrets.token_hex(16)] = self.lifetime
        return token

    async def login(self, request):
        if (await request.post()).get("password") != PASSWORD:
            return await reply(self.form)(request)
        return await redirect("/", Set_Cookie=f"sid={self.new_session()}; HttpOnly")(request)

    async def page(self, request):
        token = request.cookies.get("sid")
        if self.sessions.get(token, 0) <= 0:
            return await reply("<h1>teaser</h1>")(request)
        if request.path != "/":
            self.sessions[token] -= 1
        # Odd pages lack the logout link, so the login check fails on them even though the session is valid.
        bar = ""
        if request.path[-1] not in "13579":
            bar = '<a class=logout href="/bye">退出</a>' + links("/item/delete?id=1")
        return await reply(f"<h1>member</h1>{bar}{links(*(f'/p{n}' for n in range(10)))}<p>{token} {PASSWORD}")(request)

    def config(self, folder, **login):
        login = {"url": f"{self.site.url}login", "check": "a.logout", "session": folder / "s.json", **login}
        return {"login": login, "rules": {"name": "r", "fields": {"who": "h1"}}}


def stored_bytes(folder):
    """Returns the bytes of all files in a folder, decompressed."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return b"".join(
        zstandard.decompress(path.read_bytes()) if path.suffix == ".zst" else path.read_bytes() for path in files
    )
