"""The loopback servers' streams must be ones that the SDKs' own readers understand."""

from tests.support.model_servers import AnthropicServer, ChatServer, ResponsesServer, Turn, call

SCRIPT = [Turn("Let me look.", [call("code_exec", cmd="ls")], thinking="Is it lit?")]
BRIEF = [{"role": "user", "content": "Build a lighthouse."}]


def test_anthropic_reads_the_stream():
    import anthropic

    with AnthropicServer(SCRIPT) as server:
        client = anthropic.Anthropic(api_key=server.key, base_url=server.url.removesuffix("/v1"))
        with client.messages.stream(model="claude-sonnet-4-6", max_tokens=100, messages=BRIEF) as stream:
            message = stream.get_final_message()
    thinking, text, tool_use = message.content
    assert (thinking.thinking, text.text, tool_use.input) == ("Is it lit?", "Let me look.", {"cmd": "ls"})
    assert message.stop_reason == "tool_use"


def test_openai_reads_the_responses_stream():
    import openai

    with ResponsesServer(SCRIPT) as server:
        client = openai.OpenAI(api_key=server.key, base_url=server.url)
        with client.responses.stream(model="gpt-5.4-mini", input=BRIEF, store=False) as stream:
            response = stream.get_final_response()
    assert (response.output_text, response.output[-1].arguments) == ("Let me look.", '{"cmd": "ls"}')


def test_openai_reads_the_chat_stream_and_the_whole_reply():
    import openai

    with ChatServer(SCRIPT) as server:
        client = openai.OpenAI(api_key=server.key, base_url=server.url)
        with client.chat.completions.stream(model="gpt-5.4-mini", messages=BRIEF) as stream:
            streamed = stream.get_final_completion()
        whole = client.chat.completions.create(model="gpt-5.4-mini", messages=BRIEF)
    for message in (streamed.choices[0].message, whole.choices[0].message):
        assert (message.content, message.tool_calls[0].function.arguments) == ("Let me look.", '{"cmd": "ls"}')
