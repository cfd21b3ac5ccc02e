"""A back end for the tasks API of Django 6 and later. Its worker is `slotwise.django.worker:app`."""

from ._backend import Backend, app

__all__ = ["Backend", "app"]
