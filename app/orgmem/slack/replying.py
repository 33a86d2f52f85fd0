from orgmem.slack.replies import send_reply

__all__ = ["send_reply"]
