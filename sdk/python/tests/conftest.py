import os
from collections.abc import Iterator

import django
import psycopg
import pytest
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django_site.settings import database_at
from psycopg.rows import TupleRow

import slotwise
from slotwise.testing import Database


@pytest.fixture
def app(slotwise_database: Database) -> Iterator[slotwise.App]:
    app = slotwise.App(slotwise_database.url)
    yield app
    app.close()


@pytest.fixture
def sql(slotwise_database: Database) -> Iterator[psycopg.Connection[TupleRow]]:
    with psycopg.connect(slotwise_database.url, autocommit=True) as opened:
        yield opened


@pytest.fixture
def django_connection(slotwise_database: Database) -> Iterator[BaseDatabaseWrapper]:
    """Django's default connection, to this test's database."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "django_site.settings"
    django.setup()
    connection.settings_dict.update(database_at(slotwise_database.url))
    yield connection
    connection.close()
