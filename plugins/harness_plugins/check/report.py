"""A check's page in the site, which is a study's report."""

from collections.abc import Sequence

from harness import Run
from harness.files import fingerprint
from harness.store.studies import Balance, Entrant, Measure, Scores, Section, StudyReport
from harness_leaderboard.privacy import public_spec
from harness_plugins.check.behaviour import METRICS
from harness_plugins.check.results import CheckResult


def report_of(
    result: CheckResult, domain: Sequence[Run], with_rag: Sequence[Run], general: Sequence[Run]
) -> StudyReport:
    by_model: dict[str, dict[str, str]] = {}
    for run in (*domain, *general, *with_rag):
        by_model.setdefault(run.model, {})[run.task] = run.id
    shown = {name: public_spec(name) for name in by_model}
    if len(set(shown.values())) < len(shown):
        shown = {name: f"{each} ({number})" for number, (name, each) in enumerate(shown.items(), 1)}
    models = list(dict.fromkeys(shown[run.model] for run in general))
    inside, outside = (
        [Measure(task) for task in dict.fromkeys(run.task for run in runs)] for runs in (domain, general)
    )
    sections = [
        Section(
            "What it learnt and forgot",
            "",
            [Balance(title="Gained and forgotten", entrants=models, domain=inside, general=outside)],
        )
        if domain
        else Section("What it forgot", "", [Scores(title="General tasks", entrants=models, measures=outside)])
    ]
    for task in dict.fromkeys(run.task for run in (*domain, *general) if METRICS[0].name in run.metrics):
        measures = [Measure(task, metric.name) for metric in METRICS]
        sections.append(
            Section(f"Behaviour on {task}", "", [Scores(title=task, entrants=models, measures=measures)])
        )
    if with_rag:
        names = [shown[result.model], *(shown[run.model] for run in with_rag)]
        sections.append(
            Section(
                "Fine-tuning against RAG",
                "",
                [Scores(title="With and without RAG", entrants=names, measures=inside)],
            )
        )
    prose = "\n\n".join(f"{question} {answer}" for question, answer in result.answers())
    # A published page holds no local paths.
    for name in sorted(shown, key=len, reverse=True):
        prose = prose.replace(name, shown[name])
    entrants = [Entrant(shown[name], runs) for name, runs in by_model.items()]
    code = fingerprint([general[-1].manifest.model.spec, result.base])[:6]
    return StudyReport(
        f"check {code}",
        f"Check of {shown[result.model]} against {shown[result.base]}",
        entrants,
        sections,
        prose,
    )
