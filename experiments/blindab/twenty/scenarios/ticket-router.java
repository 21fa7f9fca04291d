// Tickets are parsed from JSON. Priority is an enum.
class Router {
    String queueFor(Ticket ticket) {
        if (ticket.priority() == Priority.URGENT) {
            return "on-call";
        }
        return ticket.topic() == "billing" ? "finance" : "support";
    }
}
