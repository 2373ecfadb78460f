"""The result of `triage train` for a terminal."""

from perfgate.common.text import count
from perfgate.model.triage import TriageStudy
from perfgate.report.page import Page


def _auc(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def render_study(study: TriageStudy, is_terminal: bool) -> str:
    page = Page(is_terminal)
    page.line(
        f"{count(study.rows, 'labelled change')} in {count(study.groups, 'group')}; {study.real:,} are real."
    )
    if study.models:
        page.line(
            f"\nBy group in {study.folds} folds, with the share of real changes that the top rows hold:\n"
        )
        shares = next(iter(study.models.values())).found_in_top
        page.table(
            ("Learner", "AUC", "In time order", *(f"Top {share}" for share in shares)),
            (
                (
                    name,
                    _auc(each.auc),
                    _auc(each.time_order_auc),
                    *(f"{v:.0%}" for v in each.found_in_top.values()),
                )
                for name, each in study.models.items()
            ),
        )
        page.line(f"The rule alone: AUC {_auc(study.rule_auc)}\n" if study.rule_auc is not None else "")
        page.table(
            ("Feature", "Importance", "Mann-Whitney p", "Cliff's delta", "Effect", "AUC alone"),
            (
                (
                    f.name,
                    f"{f.importance:.3f}",
                    f"{f.p_value:.2g}",
                    f"{f.cliffs_delta:+.2f}",
                    f.effect,
                    _auc(f.auc),
                )
                for f in study.features
            ),
        )
    if study.feature_groups:
        page.line()
        rows = ((name, _auc(each.alone), _auc(each.without)) for name, each in study.feature_groups.items())
        page.table(("Features", "AUC with these alone", "Without them"), rows)
    page.warn(study.warnings)
    if study.stored:
        page.line("\nThe forest now ranks this clone's events. To share it: `perfgate history push`.")
    return str(page)
