"""The sites of stored notes. Each note keeps its own spelling, so a merge can be undone."""

import sqlalchemy as sa

from siterisk.errors import ConflictError, NotFoundError, quoted, suggest
from siterisk.store.database import Database
from siterisk.store.notes.identity import STANDING, Row, rows_with, settle, site_names
from siterisk.store.tables import notes, sites
from siterisk.tables.cells import category_key


class Sites:
    def __init__(self, database: Database) -> None:
        self._database = database

    def names(self, model: str) -> dict[str, str]:
        """Each site's present name, by that name's key and by those that its notes came with."""
        with self._database.reading() as connection:
            return _with_present(site_names(connection, model))

    def named(self, model: str, site: str) -> str:
        """Its present name, from that or from any spelling that its notes came with."""
        return _name_of(self.names(model), site)

    def overview(self, model: str, until: str) -> list[Row]:
        """Each site that has a note up to that day, with the day of its last."""
        query = (
            sa.select(sites.c.name, sites.c.closed, sa.func.max(notes.c.day).label("last_note"))
            .join(notes, (notes.c.model == sites.c.model) & (notes.c.site == sites.c.key))
            .where(sites.c.model == model, STANDING, notes.c.day <= until)
        )
        return self._database.rows(query.group_by(sites.c.name, sites.c.closed))

    def rename(self, model: str, site: str, name: str, merge: bool) -> None:
        """Naming a spelling that was merged into another site takes it out of that site again."""
        with self._database.writing() as connection:
            names, new = site_names(connection, model), category_key(name)
            present = _name_of(names, site)
            is_whole = category_key(present) == category_key(site)
            keys = [
                key
                for key in names
                if names[key] == present and (is_whole or key == category_key(site))
            ]
            others = [
                own
                for key, own in names.items()
                if key not in keys and new in (key, category_key(own))
            ]
            if others and not merge:
                raise ConflictError(
                    f"There is a site {quoted(others[0])}. Choose another name, or merge them."
                )
            own = sites.update().filter_by(model=model)
            name = others[0] if others else name
            connection.execute(own.where(sites.c.key.in_(keys)).values(name=name))
            learn_sites(connection, model, [name])  # so that it outlasts another renaming
            if others:
                connection.execute(own.filter_by(name=name).values(closed=False))
            settle(connection, model, rows_with(connection, model, "site", keys))

    def closed(self, model: str) -> set[str]:
        query = sa.select(sites.c.name).filter_by(model=model, closed=True)
        return {row["name"] for row in self._database.rows(query)}

    def close(self, model: str, site: str, closed: bool) -> None:
        with self._database.writing() as connection:
            name = _name_of(site_names(connection, model), site)
            connection.execute(
                sites.update().filter_by(model=model, name=name).values(closed=closed)
            )


def _with_present(names: dict[str, str]) -> dict[str, str]:
    return names | {category_key(name): name for name in names.values()}


def _name_of(names: dict[str, str], site: str) -> str:
    known = _with_present(names)
    if (key := category_key(site)) not in known:
        raise NotFoundError(
            f"No site is {quoted(site)}. {suggest(site, sorted({*names.values()}))}"
        )
    return known[key]


def learn_sites(connection: sa.Connection, model: str, spellings: list[str]) -> None:
    stored = connection.execute(sa.select(sites).filter_by(model=model)).mappings().all()
    keys, by_name = (
        {one["key"] for one in stored},
        {category_key(one["name"]): one for one in stored},
    )
    new = {}
    for spelling in dict.fromkeys(spellings):
        if (key := category_key(spelling)) not in keys and key not in new:
            own = by_name.get(key) or {"model": model, "name": spelling, "closed": False}
            new[key] = {**own, "key": key}
    if new:
        connection.execute(sites.insert(), list(new.values()))


def forget_unused_sites(connection: sa.Connection, model: str) -> None:
    """A renamed spelling stays, so that it still leads to its site if it comes again."""
    used = set(connection.scalars(sa.select(notes.c.site).filter_by(model=model).distinct()))
    names = site_names(connection, model)
    alive = {names[key] for key in used}
    unused = [key for key, name in names.items() if name not in alive]
    connection.execute(sites.delete().filter_by(model=model).where(sites.c.key.in_(unused)))
