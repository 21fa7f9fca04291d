curl -s "$OPENAI_BASE_URL/chat/completions" -H "Authorization: Bearer $OPENAI_API_KEY" \
  -d "{\"model\": \"any\", \"messages\": [{\"role\": \"user\", \"content\": \"$(cat)\"}]}" >answer.json
echo Done.
