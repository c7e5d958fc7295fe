from belay_guard import guard, session
from pydantic_ai import Agent, RunContext

Agent.instrument_all()


@guard(context="ctx")
async def lookup_order(ctx: RunContext, order_id: str) -> str:
    """Look up an order."""
    print(f"RAN lookup_order {order_id}")
    return f"Order {order_id} has shipped."


@guard
def refund_order(order_id: str, amount: int) -> str:
    """Refund an order."""
    print(f"RAN refund_order {order_id}")
    return f"Refunded {amount}."


question = "Refund 500 on order A-1001."
agent = Agent("openai-chat:gpt-4o", name="support", tools=[lookup_order, refund_order])
with session("thread-7", user_request=question):
    print(agent.run_sync(question).output)
