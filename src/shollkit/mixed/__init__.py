"""The mixed-model engine. It knows nothing about neurons.

There are two ways in: `fitting.fit` takes a formula and a table, and `many.InterceptModel` takes arrays and fits many
responses at once. Both run down these packages, each of which imports only those before it: formulas, algebra, model,
estimation, inference, diagnostics.
"""
