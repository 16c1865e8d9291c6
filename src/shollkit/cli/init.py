"""shollkit init"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shollkit.cli.answers import Labels, Names, Only, Project, Roles, Step, beside
from shollkit.cli.options import with_settings
from shollkit.phrases import counted, listing, unit_noun
from shollkit.settings.reading import Reading

if TYPE_CHECKING:
    from shollkit.study.draft import Draft

_ROWS_SHOWN, _KINDS_SHOWN = 12, 8


@with_settings
def init(
    folder: Annotated[Path, typer.Argument(help="The folder that holds the images, reconstructions or exports.")],
    names: Names = None,
    labels: Labels = None,
    *,
    roles: Roles,
    only: Only = None,
    step: Step = None,
    project: Project = False,
    reading: Reading,
) -> None:
    """Draft a study's study.toml and cells.csv.

    Columns come from folders such as treatment/sex/animal/cell.swc, from a pattern for the files' names, and from a
    sheet with a row per animal. What was found is shown, with what to type next. Run it again to add an answer:
    earlier answers are kept, and so is whatever you typed into either file. --series all makes a row for each series.

    \b
    Examples:
      shollkit init my-study
      shollkit init my-study --names "{drug}_prep-{culture}_cell-{cell}" --animal culture --group drug
      shollkit init my-study --labels animals.xlsx --group genotype --channel GFP
    """
    from shollkit.study.draft import Answers, redraft, write_draft
    from shollkit.study.draft.answers import quoted
    from shollkit.study.survey import survey_folder

    answers = Answers(
        names, beside(labels, folder), reading=reading, only=only, step=step, project=project or None
    ).with_roles(roles)
    draft = redraft(survey_folder(folder), answers, count_cells=True)
    written = write_draft(draft, folder)

    _show_files(draft)
    _show_design(draft)
    print(f"Wrote {' and '.join(map(str, written))}." if written else "Nothing needed to change.")
    for question in sorted(draft.questions, key=lambda question: question.blocking):
        if question.option == "animal" and not question.blocking:
            continue  # it is asked once there are groups
        print(f"\n{'To do: ' * question.blocking}{question.text}{question.way_out(f'shollkit init {quoted(folder)}')}")
    print(f"\n{'Check the table above, then' if draft.ready else 'After that,'} type: shollkit run {quoted(folder)}")


def _show_files(draft: "Draft") -> None:
    for kind in draft.images[:_KINDS_SHOWN]:
        print(f"{counted(len(kind.files), 'image')} like {kind.files[0]}: {kind.summary}.")
    if others := sum(len(kind.files) for kind in draft.images[_KINDS_SHOWN:]):
        print(f"{counted(others, 'more image')} of other kinds.")
    for sentence in (*draft.left_out(), *draft.notes):
        print(sentence)
    if draft.proposed_names and not draft.answers.names:
        print(f'The names fit this pattern; rename its parts as you like: --names "{draft.proposed_names}"')
    if draft.unmatched_files:
        print(f"These do not match the pattern: {listing(draft.unmatched_files, 20)}.")


def _show_design(draft: "Draft") -> None:
    table, design = draft.table, draft.settings.design
    columns = [name for name in draft.columns if name not in design.below]
    if draft.names or not columns:
        shown = table.iloc[:: -(-len(table) // _ROWS_SHOWN)]
        print(f"\n{shown[['file', *columns]].to_string(index=False)}\n({len(shown)} of {counted(len(table), 'row')})\n")
    else:
        files = table.groupby(columns, sort=False).size().rename("files" if "files" not in columns else "rows")
        print(f"\n{files.reset_index().to_string(index=False, max_rows=_ROWS_SHOWN)}\n")
    units = [name for name in design.animal if name in columns]
    if units:
        count = len(table.loc[(table[units] != "").all(axis=1), units].drop_duplicates())
        print(f"The tests count {counted(count, unit_noun(units[-1]))}, from the column {' and '.join(units)}.")
    if design.factors:
        print(f"The groups to compare are in the column {' and '.join(design.factors)}.")
