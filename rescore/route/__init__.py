"""Domain classification (Ravuri and Stolcke, 2016), and routing as a stage of rescoring.

A `Classifier` (`linear`, `ratios`, `boosting`, `recurrent`, `encoder`) scores each domain, a
`combiner` turns scores into posteriors, and a `Router` holds both. `column` rescores with one.
"""
