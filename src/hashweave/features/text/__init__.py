"""From text to tokens. Stored codes depend on all of this, so released rules never change."""
