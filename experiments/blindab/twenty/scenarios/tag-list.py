# Runs in a long-lived web server, once for each article that is shown.
def tags_of(article, tags=[]):
    """Return the article's tags, after any that the caller gives."""
    for word in article.keywords.split(","):
        if word.strip():
            tags.append(word.strip().lower())
    return tags
