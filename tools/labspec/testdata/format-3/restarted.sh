# Its first request differs at each start, so a resume abandons that reply.
tools='[{"type": "function", "function": {"name": "add", "parameters": {"type": "object", "properties": {"b": {}, "a": {}}}}}]'
for prompt in "It is $(date +%s%N)." "$(cat)"; do
  curl -s "$OPENAI_BASE_URL/chat/completions" -H "Authorization: Bearer $OPENAI_API_KEY" \
    -d "{\"model\": \"any\", \"tools\": $tools, \"messages\": [{\"role\": \"user\", \"content\": \"$prompt\"}]}" >/dev/null
done
echo 101
