"""The judge: a few small networks, trained across many tables, that give pairs their log odds."""
