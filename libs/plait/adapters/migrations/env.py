from alembic import context

# The caller owns the transaction, so an interrupted migration leaves the older format whole.
context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
