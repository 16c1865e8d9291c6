"""From a lab's own folder to a sample sheet and settings. The command, the docks and the service all draft here."""

from shollkit.study.draft.answers import Answers, Question
from shollkit.study.draft.drafting import Draft, draft_study
from shollkit.study.draft.images import ImageKind
from shollkit.study.draft.saving import redraft, write_draft

__all__ = ["Answers", "Draft", "ImageKind", "Question", "draft_study", "redraft", "write_draft"]
