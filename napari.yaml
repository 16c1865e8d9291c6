name: shollkit
# napari names a dock after display_name when the menu opens it, and after name when code does, so they must agree.
display_name: shollkit
visibility: public
categories: [Annotation, IO, Measurement, Segmentation]
contributions:
  commands:
    - { id: shollkit.study, title: Set up a study, python_name: "shollkit.gui.study_dock:StudyDock" }
    - { id: shollkit.image, title: Analyse one image, python_name: "shollkit.gui.image_dock:ImageDock" }
    - { id: shollkit.trace, title: Trace and mend cells, python_name: "shollkit.gui.trace_dock:TraceDock" }
    - { id: shollkit.rings, title: Count on rings, python_name: "shollkit.gui.rings_dock:RingsDock" }
    - { id: shollkit.review, title: Review a study's cells, python_name: "shollkit.gui.review_dock:ReviewDock" }
    - { id: shollkit.results, title: See the results, python_name: "shollkit.gui.results_dock:ResultsDock" }
    - { id: shollkit.read, title: Open an image or a tracing in µm, python_name: "shollkit.gui.hooks:get_reader" }
    - { id: shollkit.write, title: Save a tracing as SWC, python_name: "shollkit.gui.hooks:write_tracing" }
    - { id: shollkit.sample_cell, title: Open a synthetic neuron, python_name: "shollkit.gui.hooks:sample_cell" }
    - { id: shollkit.sample_stack, title: Open a synthetic stack, python_name: "shollkit.gui.hooks:sample_stack" }
  widgets:
    - { command: shollkit.study, display_name: Study, tabify: true }
    - { command: shollkit.image, display_name: Image, tabify: true }
    - { command: shollkit.trace, display_name: Trace, tabify: true }
    - { command: shollkit.rings, display_name: Rings, tabify: true }
    - { command: shollkit.review, display_name: Review, tabify: true }
    - { command: shollkit.results, display_name: Results, tabify: true }
  readers:
    - command: shollkit.read
      accepts_directories: true
      filename_patterns:
        ["*.swc", "*.eswc", "*.asc", "*.xml", "*.traces", "*.ndf", "*.hoc",
         "*.tif", "*.tiff", "*.btf", "*.tf8", "*.png", "*.jpg", "*.jpeg", "*.lsm", "*.zarr", "*.czi", "*.nd2", "*.lif",
         "*.ims", "*.oir", "*.oif", "*.oib", "*.stk", "*.tif.zip", "*.tiff.zip"]
  writers:
    - { command: shollkit.write, display_name: SWC tracing, layer_types: [vectors], filename_extensions: [.swc] }
  sample_data:
    - { command: shollkit.sample_cell, key: neuron, display_name: Synthetic neuron }
    - { command: shollkit.sample_stack, key: stack, display_name: Synthetic neuron (3D) }
