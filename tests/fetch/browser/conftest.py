from tests.support.readiness import short_readiness_limits

__all__ = ["short_readiness_limits"]
