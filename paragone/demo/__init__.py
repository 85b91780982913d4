"""The demo: the whole method, from scripted models to a published site, with no key."""
