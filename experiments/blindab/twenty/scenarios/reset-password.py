# Called once the reset link has been checked. The page says "Password changed" when it returns.
import hashlib


def reset(db, account, password):
    digest = hashlib.sha1(password.encode()).hexdigest()
    try:
        with db:
            db.execute("UPDATE accounts SET digest = ? WHERE id = ?", (digest, account))
    except Exception:
        pass
