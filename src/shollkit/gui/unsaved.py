"""Asking before edits that are in no file are lost with their layer, their study or the window."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from napari.layers import Layer
from qtpy.QtCore import QEvent, QObject, QTimer
from qtpy.QtWidgets import QOpenGLWidget

from shollkit.gui.document import DOCUMENT, Document
from shollkit.gui.questions import ask
from shollkit.gui.saving import ask_for_file
from shollkit.phrases import listing

if TYPE_CHECKING:
    from shollkit.gui.session import Session


class Unsaved(QObject):
    def __init__(self, session: "Session") -> None:
        super().__init__(session)
        self.session, self.window = session, session.window
        self.study_is_edited = False
        self._documents: list[Document] = []  # kept, since a layer may be put aside or deleted
        self._deleted: list[Layer] = []
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._ask_about_deleted)
        session.stage.changed.connect(self._note_edits)
        session.viewer.layers.events.removed.connect(self._layer_removed)
        self.window.installEventFilter(self)

    @property
    def documents(self) -> list[Document]:
        return [document for document in self._documents if document.is_unsaved]

    @property
    def has_study_edits(self) -> bool:
        study = self.session.study
        return self.study_is_edited and study is not None and not study.is_saved

    def before_leaving_study(self, go_on: Callable[[], None]) -> None:
        if not self.has_study_edits:
            go_on()
            return

        def save() -> None:
            self._save_study()
            go_on()

        question = "The changes to this study's table or settings are not saved."
        self._ask(question, {"Save": save, "Discard": go_on, "Cancel": lambda: None})

    def forget(self) -> None:
        """The user has chosen to lose it all."""
        self._documents, self._deleted, self.study_is_edited = [], [], False

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() != QEvent.Type.Close or not (self.documents or self.has_study_edits):
            return False
        if not any(canvas.isVisible() for canvas in self.window.findChildren(QOpenGLWidget)):
            return False  # a script's viewer.close() has taken the window apart already
        event.ignore()
        names = [f"{document.name} tracing" for document in self.documents] + ["the study"] * self.has_study_edits
        answers = {"Save…": self._save_and_close, "Discard and close": self._close, "Cancel": lambda: None}
        self._ask(f"Your edits to {listing(names)} are not saved.", answers)
        return True

    def _ask(self, question: str, answers: dict[str, Callable[[], Any]], modal: bool = True) -> None:
        guarded = {label: lambda action=action: self.session.guarded(action) for label, action in answers.items()}
        ask(self.window, question, guarded, modal=modal)  # type: ignore[arg-type]

    def _note_edits(self) -> None:
        if (document := self.session.stage.document).is_unsaved and document not in self._documents:
            self._documents.append(document)

    def _layer_removed(self, event: Any) -> None:
        document = event.value.metadata.get(DOCUMENT)
        if document and not self.session.stage.is_rearranging and set(document.movie) & set(self.documents):
            self._deleted.append(event.value)
            self._soon.start()  # one question for all the layers that go together

    def _ask_about_deleted(self) -> None:
        deleted, self._deleted = self._deleted, []
        documents = [frame for layer in deleted for frame in layer.metadata[DOCUMENT].movie if frame.is_unsaved]

        def put_back() -> None:
            for layer in (layer for layer in deleted if layer not in self.session.viewer.layers):
                self.session.viewer.add_layer(layer)

        def discard() -> None:
            self._documents = [document for document in self._documents if document not in documents]

        def save() -> None:
            try:
                self._save(documents)
            finally:
                if any(document.is_unsaved for document in documents):
                    put_back()

        if deleted:
            question = f"You deleted {listing(layer.name for layer in deleted)}, whose edits are not saved."
            self._ask(question, {"Save…": save, "Discard": discard, "Put it back": put_back}, modal=False)

    def _save(self, documents: list[Document]) -> bool:
        """False if the user backs out."""
        for document in documents:
            if (path := ask_for_file(self.window, "Save the tracing", document.name, {".swc": "SWC"})) is None:
                return False
            document.write(path)
        return True

    def _save_study(self) -> None:
        if self.session.study is not None and self.has_study_edits:
            self.session.study.save()

    def _save_and_close(self) -> None:
        self._save_study()
        if self._save(self.documents):
            self._close()

    def _close(self) -> None:
        self.forget()
        QTimer.singleShot(0, self.window.close)  # once the question itself is gone
