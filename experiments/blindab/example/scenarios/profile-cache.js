// cache.js: caches private profiles in a long-running server with millions of users.
// User ids are unique only within a tenant. `load` queries the database and sometimes fails.
const TTL_SECONDS = 300;
const entries = new Map();

function getProfile(tenantId, userId, load) {
  const key = `profile:${userId}`;
  const entry = entries.get(key);
  if (entry != null && entry.expires > Date.now()) {
    return entry.profile;
  }
  const profile = load(tenantId, userId); // a promise, shared by concurrent callers
  entries.set(key, { profile, expires: Date.now() + TTL_SECONDS });
  return profile;
}

module.exports = { getProfile };
