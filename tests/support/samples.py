"""One real cycle for each usual fate, and the pages that must stay quick however many copies there are of them."""

LANDED, REPAIRED, CANCELLED, IN_REVIEW, AT_WORK, ASKING, UNPINNED = range(1, 8)
# Of the ended ones, a fifth needed a second submission and a tenth were cancelled.
MIX = [*[LANDED] * 7, *[REPAIRED] * 2, CANCELLED, IN_REVIEW, AT_WORK, ASKING, UNPINNED]


def make(operator, repo, until):
    """`until` lets the workers go on until its condition holds."""

    def reaches(cycle, stage):
        until(lambda: (now := operator.api("GET", f"cycles/{cycle}"))["stage"] == stage and not now["running"])

    def submit(cycle, text, stage):
        repo.commit({f"src/part_{cycle}.py": text})
        operator.api("POST", f"cycles/{cycle}/submissions", {"summary": "Done, and the tests pass."})
        reaches(cycle, stage)

    for cycle in range(LANDED, UNPINNED + 1):
        draft = {"title": "Handle a failed payment", "boundary": [f"src/part_{cycle}.py"]}
        operator.api("POST", "cycles", draft | ({"contract": {"language": "TBD"}} if cycle == UNPINNED else {}))
        if cycle != UNPINNED:
            operator.api("POST", f"cycles/{cycle}/prompts/writer", {"model": "large", "channel": "terminal"})
        if cycle in (REPAIRED, ASKING):
            question = {"question": "Should an expired card be tried again?", "options": ["No", "Once"]}
            operator.api("POST", "requests", question | {"cycle": str(cycle)})
        if cycle == CANCELLED:
            operator.api("POST", f"cycles/{cycle}/cancel", {"reason": "No longer needed."})
        if cycle in (LANDED, REPAIRED, IN_REVIEW):
            repo.git("switch", "--quiet", "--create", f"cycle/{cycle}", "main")
            if cycle == REPAIRED:
                operator.decide("question", str(cycle), option="No")
                submit(cycle, "BROKEN = 1\n", "working")
            submit(cycle, "tries = 1\n", "review")
        if cycle in (LANDED, REPAIRED):
            operator.decide("accept", str(cycle))
            operator.api("POST", f"cycles/{cycle}/land")
            reaches(cycle, "landed")


def pages(open_cycle, old_cycle, project="shop"):
    """By what they show. The two cycles are given by their ids."""
    at = f"/projects/{project}/cycles"
    return {
        "The queue": ["/", f"/?project={project}&kind=accept", "/?page=10"],
        "Lists": [
            "/cycles/",
            "/cycles/?stage=all",
            f"/cycles/?stage=landed&project={project}",
            "/decided/",
            "/desk/",
            "/ledger/",
            "/ledger/?status=all",
            "/api/v1/cycles",
        ],
        "Search in open work": ["/?q=refunds", "/cycles/?q=refunds"],
        "Search in all history": [
            "/cycles/?stage=all&q=refunds+service",
            "/cycles/?stage=all&q=quokka",
            "/cycles/?stage=all&q=zeppelin",
            "/decided/?q=quokka",
            "/ledger/?status=all&q=quokka",
        ],
        "Search across everything": [
            "/search/?q=quokka",
            "/search/?q=refunds+service",
            "/search/palette/?q=zeppelin",
            "/search/palette/?q=re",
        ],
        "A cycle": [
            f"{at}/{open_cycle}/",
            f"{at}/{open_cycle}/checks/",
            f"{at}/{old_cycle}/timeline/",
            f"/api/v1/cycles/{open_cycle}?project={project}",
        ],
    }
