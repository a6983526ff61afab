"""Workflow records and design batches as agents write them."""

import json

PATH = ".workflows/feature/shop/gift-wrap.md"
MARKER = "<!-- starci-workflow: v2 -->\n\n# Gói quà\n\n"
TABLES = {
    "outputs": ("OUTPUTS", "Concept | Result"),
    "changes": ("CHANGES", "Tree | Details"),
    "asks": ("NEED APPROVALS", "Question | Options"),
    "warnings": ("WARNINGS", "Warning | Impact"),
    "rejected": ("REJECTED", "Rejected | Instead | Why"),
    "owed": ("OWED", "Owed | Cleared by"),
}
PAPER = "Dùng giấy nào? | **A — giấy tái chế (mặc định)**; B — giấy bóng."
APPROVE = "Duyệt `gift-wrap-r1`? | Đồng ý; hoặc nêu chỗ cần đổi."


def table(heading, header, rows):
    width = header.count("|") + 1
    lines = [header, " | ".join(["---"] * width), *(rows or [" | ".join(["None"] * width)])]
    return f"### {heading}\n\n" + "".join(f"| {line} |\n" for line in lines) + "\n"


def outputs(rows):
    return "".join(table(heading, header, rows.get(key)) for key, (heading, header) in TABLES.items())


def phase(name, lines="", touching="`src/wrap/**`", path=PATH, **rows):
    """In dialect V, written on Windows."""
    source = r"D:\work\shop"
    context = {
        **dict.fromkeys(("Workdir", "Source"), source),
        "Project": "shop",
        "Frontend": r"D:\work\shop-web",
        "Backend": source,
        "Trust": rf"{source}\.claude",
        "Skills": rf"{source}\.claude\skills",
        "App": "shop",
        "Repo / branch": f"{source} @ `main`",
        "Purpose": "Chốt cách gói quà cho đơn hàng.",
        "Workflow root": rf"{source}\.workflows",
        "Workflow": source + "\\" + path.replace("/", "\\"),
        "Language": "vi",
        "Phase": name,
        "Touching": touching,
    }
    stated = table("CONTEXT", "Field | Value", [f"{field} | {value}" for field, value in context.items()])
    return f"## {name}\n\n{stated}{lines}\n\n{outputs(rows)}"


def phase_in_s(name, lines="", touching="`src/wrap/**`", **rows):
    context = {
        **dict.fromkeys(("Workdir", "Source", "Role targets"), "/work/shop"),
        "Project": "shop",
        "Trust": "/work/shop/.claude",
        "Purpose": "Chuẩn bị chỗ làm việc.",
        "Workflow": f"/work/shop/{PATH}",
        "Phase": name,
        "Touching": touching,
        "Read": "`AGENTS.md`",
        "Missing": "None",
    }
    stated = "".join(f"{field}: {value}\n" for field, value in context.items())
    return f"## {name}\n\n### CONTEXT\n\n{stated}\n{lines}\n\n{outputs(rows)}"


PLAN = MARKER + phase(
    "plan",
    outputs=["Gói quà | Tính phí theo `price | null`."],
    asks=[PAPER, APPROVE],
    warnings=["Giá giấy có thể tăng | Phí phải đổi theo."],
    owed=["Đo thời gian đóng gói | Thử ở kho Đà Nẵng."],
)
REVIEW = phase("review", "Approved revision: `gift-wrap-r1`.")
APPLY = phase(
    "apply", "Applied revision: gift-wrap-r1\nBaseline commit: 9b1f3c7", changes=["`src/wrap/fee.ts` | added"]
)
DONE = PLAN + REVIEW + APPLY


def layouts(*names, regions=("basket", "total")):
    listed = [{"name": region, "mount": "per-route"} for region in regions]
    return {
        "candidates": [
            {"id": name, "axes": {"navigation": name, "chrome": "sticky"}, "citesPrecedent": "none", "regions": listed}
            | {"reason": "Giỏ hàng luôn ở trong tầm mắt."}
            for name in names
        ]
    }


def anatomies(*names):
    return {"anatomies": [{"id": name, "axes": {"composition": name}, "citesPrecedent": "none"} for name in names]}


def propose(agent, batch, *options, prompt="Trang giỏ hàng"):
    agent.repo.write({".git/batch.json": json.dumps(batch)})
    said = ("--prompt", prompt) if prompt else ()
    return agent.run("design", "propose", "cart", "-f", ".git/batch.json", *said, *options)
