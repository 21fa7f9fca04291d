# An MCP server with one tool.
while read -r message; do
  case $message in
    *'"initialize"'*) result='{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"shop"}}' ;;
    *'"tools/list"'*) result='{"tools":[{"name":"shop.refund","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*) result='{"content":[{"type":"text","text":"Refunded."}]}' ;;
    *) continue ;;
  esac
  id=${message#*\"id\":}
  echo '{"jsonrpc":"2.0","id":'"${id%%[!0-9]*}"',"result":'"$result}"
done
