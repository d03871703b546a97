"""An HTTP front for a collection. Its public face is `hashweave serve` and its routes."""

__all__: list[str] = []
