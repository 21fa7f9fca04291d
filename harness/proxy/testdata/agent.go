// Agent asks a model what is on its standard input, and prints the answer.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
)

func main() {
	question, _ := io.ReadAll(os.Stdin)
	body := strings.NewReader(fmt.Sprintf(`{"messages": [{"role": "user", "content": %q}]}`, question))
	request, _ := http.NewRequest("POST", os.Getenv("OPENAI_BASE_URL")+"/chat/completions", body)
	request.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		log.Fatal(err)
	}
	var reply struct {
		Choices []struct{ Message struct{ Content string } }
	}
	_ = json.NewDecoder(response.Body).Decode(&reply)
	fmt.Print(reply.Choices[0].Message.Content)
}
