"""Ways to make synthetic candidate sets. `uniform` is `plframe.datasets.ambiguate`."""
