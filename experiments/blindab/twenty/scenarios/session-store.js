// Sessions of a server that runs for months. Every visitor gets a new id.
const IDLE_SECONDS = 1800;
const sessions = new Map();

function touch(id) {
  sessions.set(id, Date.now() + IDLE_SECONDS);
}

function isActive(id) {
  return sessions.get(id) > Date.now();
}
