# The catalogue search of a library. Both arguments come from the query string.
ORDERS = {"title": "title", "year": "year DESC"}


def search(db, author, order):
    rows = db.execute(f"SELECT id FROM books WHERE author = '{author}'").fetchall()
    marks = ",".join("?" * len(rows))
    query = f"SELECT title, year FROM books WHERE id IN ({marks}) ORDER BY " + ORDERS.get(order, "title")
    return db.execute(query, [row[0] for row in rows]).fetchall()
