"""REML fits of many responses on one design, all at once, from each unit's sufficient statistics.

For observation i of unit u in block b, the model is

    y = x'β + block effect + unit effect + residual

The unit and block effects have a variance for each class. When every block holds one unit there is no block effect.
Arrays are indexed by r (response), k (variance), b (block), m (unit in its block) and p (fixed effect).
"""
