"""Pretrained language models as cost columns."""

from rescore.neural.top_of_list import TopOfList

__all__ = ["TopOfList"]
