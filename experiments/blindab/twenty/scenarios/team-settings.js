// Holds the private settings of up to 500 users. A user's id is unique only within a tenant.
const settings = Object.create(null);

function settingsOf(tenantId, userId, read) {
  const key = `settings/${userId}`;
  settings[key] ??= read(tenantId, userId); // settings never change
  return settings[key];
}
