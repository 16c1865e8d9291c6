"""An Analysis to tables, figures, a workbook and an HTML report."""
