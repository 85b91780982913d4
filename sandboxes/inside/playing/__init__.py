"""Plays a scene on a virtual clock, and draws only what a kept picture needs."""
