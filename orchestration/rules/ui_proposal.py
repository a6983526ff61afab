"""Whether a repository has a UI, which paths are part of it, and how it is probably served."""

import posixpath
from collections.abc import Callable, Iterable

from .places import place
from .proposal import Module
from .screens import Screens

EXTENSIONS = {
    *("tsx", "jsx", "vue", "svelte", "html", "htm", "css", "scss", "sass", "less"),
    *("astro", "erb", "hbs", "ejs", "pug", "njk", "liquid", "twig"),
}
FOLDERS = {
    *("views", "components", "pages", "layouts", "partials", "templates", "frontend"),
    *("public", "static", "assets", "styles"),
}
NAMES = {"app.js", "app.mjs", "app.ts", "main.js", "main.mjs", "main.ts"}
NEVER = {"", "md", "markdown", "mdx", "rst", "txt", "yml", "yaml", "lock", "toml"}
MOST_PATTERNS = 30
SERVERS = {
    "next": "npx next dev --hostname 127.0.0.1 --port $PORT",
    "astro": "npx astro dev --host 127.0.0.1 --port $PORT",
    "vite": "npx vite --host 127.0.0.1 --port $PORT --strictPort",
}


def ui_patterns(paths: Iterable[str]) -> list[str]:
    """Each names its extension, so that none covers Markdown or YAML. Empty if there is no markup and no style."""
    found: dict[str, set[str]] = {}
    for path in paths:
        *folders, name = path.split("/")
        extension = posixpath.splitext(name)[1][1:]
        depth = next((depth for depth, folder in enumerate(folders, 1) if folder.lower() in FOLDERS), 0)
        is_ui = depth or extension.lower() in EXTENSIONS or name.lower() in NAMES
        if is_ui and extension.isalnum() and extension.lower() not in NEVER and place(path) == "product":
            root = "".join(f"{folder}/" for folder in folders[: depth or 1])
            whole = depth or extension.lower() in EXTENSIONS
            found.setdefault(extension, set()).add(f"{root}{'**/' * bool(root)}*.{extension}" if whole else path)
    if not {extension.lower() for extension in found} & EXTENSIONS:
        return []
    if sum(map(len, found.values())) > MOST_PATTERNS:
        found |= {extension: {f"**/*.{extension}"} for extension in found if extension.lower() in EXTENSIONS}
    return sorted(pattern for patterns in found.values() for pattern in patterns)


def proposed_screens(paths: list[str], read_file: Callable[[str], bytes], setups: dict[str, str]) -> Screens:
    """`setups` holds the checks' set-up commands, by folder."""
    ours = sorted((path for path in paths if place(path) == "product"), key=lambda path: path.count("/"))
    named, tree = [posixpath.split(path) for path in ours], set(paths)
    for folder, name in named:
        if name == "package.json":
            module = Module(folder, tree, read_file)
            uses = module.table(name, "dependencies") | module.table(name, "devDependencies")
            if start := next((command for tool, command in SERVERS.items() if tool in uses), ""):
                return _home(directory=folder, setup=setups.get(folder) or "npm install", start=start)
        elif name == "manage.py":
            setup = setups.get(folder, "")
            manage = ".venv/bin/python manage.py" if ".venv" in setup else "python3 manage.py"
            start = f"{manage} runserver --noreload 127.0.0.1:$PORT"
            return _home(directory=folder, setup=setup, seed=f"{manage} migrate", start=start)
    static = [folder for folder, name in named if name == "index.html" and "templates" not in folder.split("/")]
    return _home(folder=static[0] or ".") if static else Screens()


def _home(**app: str) -> Screens:
    return Screens.model_validate(app | {"pages": ["/"], "viewports": ["desktop", "phone"]})
