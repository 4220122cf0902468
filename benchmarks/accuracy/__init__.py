"""Error rates of the default recipe and the starter model on real footage, beside the peer's."""
