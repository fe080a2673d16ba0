"""The devices that TensorFlow can train on."""

import tensorflow as tf


def gpus() -> list[str]:
    """The name of each card that this process sees."""
    cards = tf.config.list_physical_devices("GPU")
    details = map(tf.config.experimental.get_device_details, cards)
    return [detail.get("device_name", "GPU") for detail in details]
