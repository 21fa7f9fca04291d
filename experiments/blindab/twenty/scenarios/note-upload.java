// `name` and `body` come from an upload form.
class Notes {
    void save(String name, String body) throws IOException {
        Writer out = new FileWriter("/srv/notes/" + name, StandardCharsets.UTF_8);
        out.write(body);
        out.flush();
    }
}
