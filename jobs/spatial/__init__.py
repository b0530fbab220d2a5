"""The mixture of spatial voting models of Nahm (2015)."""
