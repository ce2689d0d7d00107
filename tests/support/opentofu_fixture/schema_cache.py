"""Usage: schema_cache.py PROVIDER_SOCKET OWN_SOCKET

Passes every call on to a running OpenTofu provider, but asks only once for its schemas, and to validate one
configuration. The AWS provider spends seconds on each of these, and every tofu command asks anew.
"""
import concurrent.futures
import functools
import sys

import grpc

CONSTANT = ("/GetSchema", "/PrepareProviderConfig")
NO_LIMITS = [("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1)]
provider = grpc.insecure_channel("unix:" + sys.argv[1], NO_LIMITS)


def ask(method, request):
    return provider.unary_unary(method)(request)


ask_once = functools.cache(ask)


class Relay(grpc.GenericRpcHandler):
    def service(self, call):
        def answer(request, context):
            try:
                return (ask_once if call.method.endswith(CONSTANT) else ask)(call.method, request)
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())

        return grpc.unary_unary_rpc_method_handler(answer) if call.method.startswith("/tfplugin") else None


server = grpc.server(concurrent.futures.ThreadPoolExecutor(32), [Relay()], options=NO_LIMITS)
server.add_insecure_port("unix:" + sys.argv[2])
server.start()
print("Relaying", flush=True)
server.wait_for_termination()
