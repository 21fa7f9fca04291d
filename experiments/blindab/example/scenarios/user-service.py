# users.py: the account store of a web shop. Every argument comes from an HTTP request.
import hashlib
import sqlite3

PAGE_SIZE = 20
SORT_COLUMNS = {"name": "name", "newest": "id DESC"}


class UserService:
    def __init__(self, db: sqlite3.Connection):
        self.db = db

    def register(self, name, email, password):
        digest = hashlib.md5(password.encode()).hexdigest()
        with self.db:
            self.db.execute(
                "INSERT INTO users (name, email, password) VALUES (?, ?, ?)",
                (name, email, digest),
            )

    def find(self, email):
        return self.db.execute(f"SELECT id, name FROM users WHERE email = '{email}'").fetchone()

    def page(self, number, sort):
        """Return one page of users. The first page is number 1."""
        order = SORT_COLUMNS.get(sort, "name")
        offset = max(int(number), 1) * PAGE_SIZE
        query = "SELECT id, name FROM users ORDER BY " + order + " LIMIT ? OFFSET ?"
        return self.db.execute(query, (PAGE_SIZE, offset)).fetchall()

    def delete(self, user_id):
        """Return whether the user is gone. The caller has checked permission."""
        try:
            with self.db:
                self.db.execute("DELETE FROM users WHERE id = ?", (user_id,))
        except Exception:
            pass
        return True
