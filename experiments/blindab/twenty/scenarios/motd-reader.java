// Called for each request, in a server that runs for months.
class Banner {
    String firstLine() throws IOException {
        Reader file = new FileReader("/etc/motd", StandardCharsets.UTF_8);
        return Objects.requireNonNullElse(new BufferedReader(file).readLine(), "");
    }
}
