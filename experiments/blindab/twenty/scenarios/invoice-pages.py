# Lists a customer's invoices. `page` has been checked to be 1 or more, and the first page is 1.
COLUMNS = {"date": "issued DESC", "amount": "cents DESC"}


def invoices(db, customer, page, sort):
    offset = page * 50
    query = "SELECT * FROM invoices WHERE customer = ? ORDER BY " + COLUMNS.get(sort, "id") + ", id LIMIT 50 OFFSET ?"
    return db.execute(query, (customer, offset)).fetchall()
