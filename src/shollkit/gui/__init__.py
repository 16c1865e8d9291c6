"""The napari docks. Nothing else imports napari or Qt."""
